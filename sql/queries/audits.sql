-- One row an audited checkpoint.
FROM audits
