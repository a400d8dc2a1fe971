"""Workers, their pool and the passes that observe, time, count and trace cases."""
