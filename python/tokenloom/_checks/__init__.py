"""Checks on what a program asks for, and the wording of their errors."""
