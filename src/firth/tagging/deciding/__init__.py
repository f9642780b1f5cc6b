"""Which rows can be accepted unread, which are worth a person's time, and which seem mistagged."""
