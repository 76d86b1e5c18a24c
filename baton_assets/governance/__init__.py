"""The ledger: contributors, consent, routes, versions, errata and withdrawals."""
