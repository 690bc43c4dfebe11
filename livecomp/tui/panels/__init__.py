"""The panels of the main screen. Each builds lines of text from a `ViewState`."""
