"""Re-RX and its ensemble."""
