"""The test guard's decisions: what is protected, and what each check is compared with."""
