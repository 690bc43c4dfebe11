"""The command line. A command imports its implementation only when it runs, so help is quick."""
