"""stable-baselines3's learners, through one adapter."""
