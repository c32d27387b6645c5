"""What runs in the trainers' own Python, which may be 3.10 and has no Stepmark. Stepmark itself imports only `pipe`."""
