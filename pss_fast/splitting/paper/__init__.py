"""The paper's methods, which split a stream by its pages' vectors.

The paper is "Using Deep-Learned Vector Representations for Page Stream Segmentation by
Agglomerative Clustering" (2023).
"""
