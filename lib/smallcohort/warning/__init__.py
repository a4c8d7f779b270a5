"""The early warning and its report. It needs no notebook and no kernel."""
