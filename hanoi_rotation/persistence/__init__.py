"""Discovery, initialization, reconciliation and update of a config file and its journal."""
