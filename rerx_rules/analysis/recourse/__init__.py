"""What an applicant would have to change."""
