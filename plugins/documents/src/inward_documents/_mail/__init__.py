"""E-mail: single messages, mailboxes, saved web pages and Outlook's files."""
