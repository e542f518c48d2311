"""Verification: it takes trees and commands, and returns values. It knows no run."""
