"""From results to one document, and from that to each format."""
