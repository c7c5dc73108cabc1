"""amends case"""
