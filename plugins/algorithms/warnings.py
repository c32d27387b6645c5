"""What plans say of a learner's settings."""

from benchmark_core import Task


def never_updates(first_update: int, task: Task, settings: str) -> list[str]:
    """The warning for a budget that ends too early, if it does."""
    if first_update <= task.budget:
        return []
    return [
        f"it will never update: the first update comes after {first_update:,} steps, and the budget is "
        f"{task.budget:,}; raise steps, or lower {settings}"
    ]
