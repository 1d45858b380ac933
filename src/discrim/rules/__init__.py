"""Fitted rules, what each can do, and the covariances they are built on."""
