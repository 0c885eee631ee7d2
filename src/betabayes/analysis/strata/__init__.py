"""One odds ratio across strata, from the likelihood conditional on each table's margins."""
