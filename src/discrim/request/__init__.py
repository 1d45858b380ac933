"""What a person asks for: every option, gathered from the classes that declare it."""
