"""The methods of "Using Deep-Learned Vector Representations for Page Stream Segmentation by
Agglomerative Clustering".
"""
