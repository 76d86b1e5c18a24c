"""The home folder and its ledger: contributors, consent, routes, versions and withdrawals."""
