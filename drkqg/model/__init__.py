"""The query and response modules. Nothing here knows where passages come from."""
