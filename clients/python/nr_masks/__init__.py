"""Finds people and faces in pictures, for nrclient's mask_from and for nr-client's --mask-from.

Nothing is imported here, so that nr-masks can say which package is missing. See finder.Finder.
"""
