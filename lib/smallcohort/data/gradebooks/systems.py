"""One declaration for each system's gradebook export. Patterns must match a whole header, in any letter case."""

from typing import NamedTuple


class System(NamedTuple):
    name: str
    signature: str  # a header that gives the system away
    work: str  # an assignment's header, with the groups `title` and, where it has them, `form` and `maximum`
    totals: str  # what the system adds up
    office: str  # what is neither a mark nor a total
    maximum: str = ""  # a column that holds the maximum of the assignment `title`


SYSTEMS = [
    # From lib/gradebook_exporter.rb in Canvas's source. A grading period's name may follow a total.
    System(
        "Canvas",
        signature=r"SIS Login ID|.*Unposted (Current|Final) Score.*|.+ \(\d{5,}\)",
        work=r"(?P<title>.+) \(\d+\)",
        totals=r"(.+ )?(Current|Final|Override) (Score|Points|Grade)( \((.*[^\d].*|20\d\d)\))?",
        office=r"Student|ID|SIS (User|Login) ID|Integration ID|Root Account|Section|Override Status( \(.*\))?",
    ),
    # From format_column_name in Moodle's grade/export/lib.php. Only an activity's name has a colon before it.
    System(
        "Moodle",
        signature=r"Last downloaded from this course|.+ \((Real|Punkte|Brut)\)|Course total \(.+\)",
        work=r"(?P<title>.+) \((?P<form>Real|Punkte|Brut|P[eo]u?rcent\w+|Prozent|Lett?\w+)\)",
        totals=r"[^:]*\b(total\w?|totaal|gesamt|summe|suma|razem|celkem|toplam|итог\w*)\b[^:]* \(.+\)",
        office=r"ID number|Institution|Department|Groups?|Suspended|Last downloaded from this course|.+ \(Feedback\)",
    ),
    # From D2L's "Importing grades", whose layout the export shares.
    System(
        "Brightspace",
        signature=r"End-of-Line Indicator|Org ?Defined ?Id|.+ Points Grade( <.*>)?",
        work=r"(?P<title>.+) (?P<form>Points Grade|Weighted Grade|Scheme Symbol|Grade Symbol)"
        r"( <(.*MaxPoints:(?P<maximum>[\d.]+))?.*>)?",
        totals=r"(.+ Subtotal|(Calculated|Adjusted) Final Grade) .+|.+ <(Calculated|Formula).*>",
        office=r"Org ?Defined ?Id|Username|Sections?|End-of-Line Indicator|.+ Text Grade.*",
    ),
    # From Blackboard's "Work Offline With Grade Data". A calculated column is worth "up to" its points,
    # in any language.
    System(
        "Blackboard",
        signature=r".+\[Total Pts:.*|.+\[[^\]:]+:[^\]]*\d[^\]]*\] ?\| ?\d+",
        work=r"(?P<title>.+?) ?\[[^\]:]+:[^\]\d]*(?P<maximum>\d[\d.,]*) ?(?P<form>[^\]]*)\]( ?\| ?\d+)?",
        totals=r".+\[[^\]:]+: ?[^\W\d][^\]]*\d.*|(Weighted Total|Total|Overall Grade) ?\[.*",
        office=r"Username|Last Access|Availability|Child Course ID|Grading Notes|Notes Format|Feedback .+",
    ),
    # Gradescope publishes no list of its columns. This is the layout that open-source readers of the file expect.
    System(
        "Gradescope",
        signature=r".+ - Max Points|Total Lateness \(H:M:S\)",
        work=r"(?P<title>.+)",
        totals=r"Total Lateness \(H:M:S\)",
        office=r"SID|Sections?|section_name|.+ - (Max Points|Submission Time|Lateness \(H:M:S\))",
        maximum=r"(?P<title>.+) - Max Points",
    ),
    # Google publishes no list either. Its rows of dates and points are read like those of any sheet.
    System("Google Classroom", signature=r"Email Address", work=r"(?P<title>.+)", totals=r"Overall Grade", office=""),
]
