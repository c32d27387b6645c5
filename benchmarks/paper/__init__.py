"""The tables and figures of docs/paper.md."""
