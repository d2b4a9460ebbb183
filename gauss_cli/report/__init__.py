"""Tables, figures and the page, from the stages' files."""
