"""The methods that read a network of yes-or-no inputs."""
