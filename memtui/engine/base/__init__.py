"""What every other package uses: errors, `Memory`, text, and safe writes."""
