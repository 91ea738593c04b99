"""The rerx command: one thin file per subcommand."""
