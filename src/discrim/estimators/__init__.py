"""The scikit-learn classes. That of `methods.name.Name` is `estimators.name.NameDiscriminant`."""
