"""The report's sections: which figures and tables each has, and what it says of them."""
