from .early_warning import EarlyWarning as EarlyWarning
