"""From files or arrays to a `Cohort`: joining, coding and filtering samples."""
