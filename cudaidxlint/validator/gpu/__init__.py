"""What runs in the child process that holds the GPU. Nothing else imports it."""
