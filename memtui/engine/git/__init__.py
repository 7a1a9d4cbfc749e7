"""The one caller of git. It only reads, and runs no program that a repository's config names."""
