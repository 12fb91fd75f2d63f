"""Every change to the warehouse: sessions, commits, notes, links and erasing."""
