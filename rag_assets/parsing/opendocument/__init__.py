"""Reads the files of LibreOffice and OpenOffice: ODT, ODP and ODS."""
