"""One decision from several metrics: outcomes that an arm must win, and guardrails that it must not harm."""
