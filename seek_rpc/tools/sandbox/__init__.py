"""What a sandboxed command may see and change."""
