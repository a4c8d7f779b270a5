"""From the roles of a table's columns to the features that a model may use."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from smallcohort.data.gradebooks.headers import read_headers
from smallcohort.data.reading.columns import as_text
from smallcohort.data.reading.formats import cell_text
from smallcohort.data.roles import Roles
from smallcohort.data.scales import as_points
from smallcohort.data.screening.identifiers import NAME
from smallcohort.data.spelling import find_column, match_columns, names_an_id, squeeze
from smallcohort.errors import InputError


def spelled_as_in(table: pd.DataFrame, roles: Roles, where: str) -> Roles:
    """The roles with each column spelled as the table spells it. A column that it lacks is refused."""
    titles = {squeeze(title): name for name, title in reversed(read_headers(table).titles.items())}

    def find(name: str) -> str:
        """An assignment of an export may go by its title alone."""
        return name if name in table else titles.get(squeeze(name)) or find_column(name, table.columns, where)

    def present(names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(map(find, names)))

    outcome = find(roles.outcome)
    if f"{outcome} (2)" in table:
        raise InputError(f"Two columns are headed {outcome!r}. Rename the one that is not the outcome.")
    return replace(
        roles,
        outcome=outcome,
        id=roles.id and find(roles.id),
        unit=roles.unit and find(roles.unit),
        earlier_grades=present(roles.earlier_grades),
        audit=present(roles.audit),
        names=list(match_columns(roles.names, table.columns).values()),  # last year's table need not have them
        use=present(roles.use),
        nominal=present(roles.nominal),
        unchanged=present(roles.unchanged),
        ignore=present(roles.ignore),
        groups={group: present(names) for group, names in roles.groups.items()},
        labels={find(name): label for name, label in roles.labels.items()},
    )


def without_skipped(table: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """The table without the rows that `[skip]` names."""
    for name, values in roles.skip.items():
        column = as_text(table[find_column(name, table.columns, roles.name)])
        table = table[~column.isin(list(map(cell_text, values)))].reset_index(drop=True)
    return table


def set_aside(roles: Roles) -> dict[str, str]:
    """The columns whose role keeps them from the models, each with its reason."""
    reasons = dict.fromkeys(roles.ignore, "You asked to ignore it.")
    reasons |= {name: "It is audited, and not used to predict." for name in roles.audit if name not in roles.use}
    reasons |= dict.fromkeys(roles.names, NAME)
    reasons |= {roles.unit: "It names the school or year group."} if roles.unit else {}
    return reasons | ({roles.id: "It is the student id."} if roles.id else {}) | {roles.outcome: "It is the outcome."}


def nominal_columns(table: pd.DataFrame, roles: Roles) -> list[str]:
    """The columns whose numbers are codes: those named so, and those headed like `Course ID`."""
    return [name for name in table if name in roles.nominal or names_an_id(name)]


def as_features(table: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """The table with nominal codes as text, and ordered marks as points."""
    ordered = {name: as_points(table[name]) for name in table.select_dtypes("category")}
    features = table.assign(**ordered | {name: as_text(table[name]) for name in nominal_columns(table, roles)})
    features.attrs = {}
    return features
