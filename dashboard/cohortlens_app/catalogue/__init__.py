"""One definition of each analysis, shared by pages, downloads, reports and the command line."""
