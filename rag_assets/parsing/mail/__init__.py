"""Reads e-mail: single messages, Outlook's files and mailboxes."""
