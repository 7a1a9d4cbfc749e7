# The terminal's own colours, on its own background, light or dark.
name: terminal
background: ansi_default
surface: ansi_default
foreground: ansi_default
muted: ansi_default
border: ansi_bright_black
selection: ansi_default
primary: ansi_magenta
accent: ansi_cyan
match: ansi_default
success: ansi_green
warning: ansi_yellow
error: ansi_red
