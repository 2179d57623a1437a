"""Each module here has a Typer `app`, whose commands join the top level."""
