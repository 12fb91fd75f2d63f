"""What clients run on their events. These modules import next to nothing and always exit 0."""
