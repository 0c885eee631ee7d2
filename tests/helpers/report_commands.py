"""One command line per kind of HTML report. File names are relative to examples/."""

DAILY = "daily.csv --successes orders --trials visits"
CHECKOUT = "checkout.csv --arm page --frequency users"
EVALS = "evals.jsonl --outcome grade.correct"
SAMPLES = "eval_samples.csv --where model=candidate --successes passed --trials samples --cluster item"

REPORT_COMMANDS = {
    "rate": "rate 36/60 --prior 2,2 --above 0.5",
    "rate-tosses": "rate THHT",
    "rate-by": "rate checks.csv --successes passed --trials run --by suite --above 0.9",
    "rate-over": "rate weekly.csv --successes bought --trials visitors --over week",
    "rate-cluster": f"rate {SAMPLES}",
    "rate-pass-at": f"rate {SAMPLES} --pass-at 5",
    "rate-judge": f"rate {EVALS} --where model=candidate --sensitivity 46/50 --specificity 42/50",
    "compare": "compare signups.csv --arm page --outcome signed_up",
    "compare-by": f"compare {DAILY} --arm page --by day",
    "compare-over": f"compare {DAILY} --arm page --over day",
    "compare-strata": f"compare {DAILY} --arm page --strata day",
    "compare-pair": f"compare {EVALS} --arm model --pair item",
    "compare-guardrail": f"compare {CHECKOUT} --outcome ordered --guardrail crashed",
    "plan": "plan --rates 18.2%,19% --daily-trials 5000",
    "plan-looks": "plan --rates 19%,25% --looks 4",
    "plan-more": "plan old=36/60 new=41/60 --more 200",
    "plan-single-arm": "plan --final-trials 36 --first-look 10 --null-rate 20% --target-rate 40%",
    "plan-reliability": "plan --reliability 99% --failures 1",
    "rank": "rank sellers.csv --name seller --successes returns --trials orders --top 5 --bottom 2",
    "churn": "churn 1000 640 480 395 338 300 272 --holdout 2 --horizon 8 --discount 10%",
    "churn-cohorts": "churn triangle.csv --cohort-rows --horizon 4",
}
