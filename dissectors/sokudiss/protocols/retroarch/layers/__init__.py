"""The messages of RetroArch netplay. A class whose name ends in V4 is protocol 4's form."""
