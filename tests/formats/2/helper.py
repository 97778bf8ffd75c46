def distance(x, centre):
    return (x - centre) ** 2
