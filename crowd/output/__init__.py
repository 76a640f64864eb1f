"""What is written: tables, the output folder, and the saved fit."""
