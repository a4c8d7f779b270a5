"""Tables that a cohort file names as `builtin:module/function`."""
