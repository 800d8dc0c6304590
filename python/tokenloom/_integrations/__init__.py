"""Runs other people's programs on Tokenloom. Each module is imported only when it is used."""
